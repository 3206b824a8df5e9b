"""Write a trained agent as one ONNX file, for a game or a robot.

The file holds the sensors' modifiers, their statistics and the policy. Loading a model of
Stable-Baselines3 can run code, so give only one that you trust.
"""

import argparse

from sensorgym.cli import arguments, env_setup
from sensorgym.cli.agent_player import names_onnx
from sensorgym.cli.output import print_escaped

# The arguments of export(), as its errors name them, and as the command takes them.
_OPTIONS = {
    "keep_delays=True": "--keep-delays",
    "keep_delays=False": "--no-keep-delays",
    ", or list the sensors that keep theirs": "",
    "wrap the env with flatten=True": "pass --flatten",
    "export: sensors ": "export: --only ",
    "export: agent ": "export: --agent ",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_env(parser, arguments.OR_PETTINGZOO)
    help_text = "the .zip of a Stable-Baselines3 or sb3-contrib model, or a policy as .onnx"
    parser.add_argument("model", metavar="MODEL", help=help_text)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="an .onnx file")
    arguments.add_statistics(parser)
    parser.add_argument("--flatten", action="store_true", help="it was trained with flatten=True")
    help_text = "the sensors that the policy reads (default: all)"
    parser.add_argument("--only", nargs="+", metavar="NAME", help=help_text)
    parser.add_argument("--agent", help="in a PettingZoo env, the one to export")
    help_text = "apply the sensors' delays; needed if one has a delay"
    parser.add_argument("--keep-delays", action=argparse.BooleanOptionalAction, help=help_text)


def run(args: argparse.Namespace) -> None:
    from sensorgym.deploy import export

    if not names_onnx(args.output):
        raise ValueError(f"the output must end in .onnx, found {args.output!r}")
    with env_setup.headless(), env_setup.open_env(args, multi_agent=True) as env:
        agent = env_setup.find_agent(env, args.agent)
        try:
            export(
                env,
                args.model,
                args.output,
                sensors=args.only,
                agent=agent,
                keep_delays=args.keep_delays,
            )
        except ValueError as error:
            message = str(error)
            for argument, option in _OPTIONS.items():
                message = message.replace(argument, option)
            raise ValueError(message) from error
    print_escaped(f"Saved {args.output}. To see what it takes: sensorgym describe {args.output}")
