# No update happens in so few steps, so each exported model is the one that acted.
behaviors:
  sac:
    trainer_type: sac
    max_steps: 20
    hyperparameters: {buffer_init_steps: 1000, buffer_size: 2000}
    network_settings: {hidden_units: 8, num_layers: 1}
  memory:
    trainer_type: ppo
    max_steps: 20
    summary_freq: 10
    network_settings: {hidden_units: 8, num_layers: 1, memory: {memory_size: 8, sequence_length: 4}}
  pictures:
    trainer_type: poca
    max_steps: 20
    network_settings: {hidden_units: 8, num_layers: 1}
  entities:
    trainer_type: ppo
    max_steps: 20
environment_parameters:
  size:
    curriculum:
      - name: small
        value: 1.5
        completion_criteria: {measure: progress, behavior: sac, threshold: 0.4, require_reset: true}
      - {name: large, value: 4}
  uniform: {sampler_type: uniform, sampler_parameters: {min_value: 2, max_value: 3}}
  gaussian: {sampler_type: gaussian, sampler_parameters: {mean: 100, st_dev: 0.5}}
  ranges: {sampler_type: multirangeuniform, sampler_parameters: {intervals: [[10, 11], [20, 21]]}}
