"""The adapter for MuJoCo. It casts its own rays at the model's geoms and flexes."""
