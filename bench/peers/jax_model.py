"""The presets in JAX, and the ways to tune them that the JAX peers share.

Covers what the presets use: conv, dense, relu, dropout, flatten and non-overlapping maxpool.
"""

import argparse
import math
import os
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from workload import Layer, load_split, parse_model, window

Weights = dict[str, jax.Array]
Source = Callable[[str, tuple[int, ...]], jax.Array]  # A weight, by its name and shape.

# By default XLA leaves loops and cuDNN's convolutions out of its CUDA graphs, and so launches from
# the host at every step.
EVERYTHING_IN_GRAPHS = (
    "--xla_gpu_enable_command_buffer=+CONVOLUTION,+WHILE,+CONDITIONAL "
    "--xla_gpu_graph_min_graph_size=1"
)
GRAPHS = {
    "default": "",
    "loops": EVERYTHING_IN_GRAPHS,
    "unrolled": f"{EVERYTHING_IN_GRAPHS} --xla_gpu_command_buffer_unroll_loops=true",
}


def add_tuning_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16"], default="fp32")
    parser.add_argument(
        "--conv",
        choices=["library", "patches"],
        default="library",
        help="cuDNN, or a matrix product with the windows side by side",
    )
    parser.add_argument("--graphs", choices=GRAPHS, default="default", help="what XLA captures")
    parser.add_argument("--unroll", type=int, default=4, help="steps per loop iteration")


def pool_before_relu(layers: list[Layer]) -> list[Layer]:
    """The two commute, and ReLU then has a quarter of the work."""
    layers = list(layers)
    for i in range(len(layers) - 1):
        if (layers[i].kind, layers[i + 1].kind) == ("relu", "maxpool"):
            layers[i], layers[i + 1] = layers[i + 1], layers[i]
    return layers


def convolve_by_library(x: jax.Array, filters: jax.Array, stride: int, pad: int) -> jax.Array:
    return jax.lax.conv_general_dilated(
        x, filters, [stride] * 2, [(pad, pad)] * 2, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def convolve_by_patches(x: jax.Array, filters: jax.Array, stride: int, pad: int) -> jax.Array:
    """Under vmap this is a batched product, where the library's is a slow grouped convolution."""
    high, wide, _, count = filters.shape
    x = jnp.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)])
    rows, columns = x.shape[1] - high + 1, x.shape[2] - wide + 1
    taps = [
        x[:, top : top + rows : stride, left : left + columns : stride]
        for top in range(high)
        for left in range(wide)
    ]
    return jnp.concatenate(taps, -1) @ filters.reshape(-1, count)


def max_pool(x: jax.Array, high: int, wide: int) -> jax.Array:
    """Reshaping avoids reduce_window, whose gradient is a slow select-and-scatter."""
    rows, columns = x.shape[1] // high, x.shape[2] // wide
    x = x[:, : rows * high, : columns * wide]
    return x.reshape(len(x), rows, high, columns, wide, -1).max((2, 4))


@dataclass(frozen=True)
class Network:
    layers: list[Layer]
    dtype: jnp.dtype
    convolve: Callable[[jax.Array, jax.Array, int, int], jax.Array]

    def forward(self, x: jax.Array, weight: Source, dropout_key: jax.Array | None) -> jax.Array:
        for i, layer in enumerate(self.layers):
            if layer.kind == "conv":
                count = int(layer.args[0])
                filters = weight(f"{i}.weight", (*window(layer.args[1]), x.shape[-1], count))
                stride, pad = layer.options.get("stride", 1), layer.options.get("pad", 0)
                x = self.convolve(x, filters, stride, pad) + weight(f"{i}.bias", (count,))
            elif layer.kind == "dense":
                units = int(layer.args[0])
                x = x @ weight(f"{i}.weight", (x.shape[-1], units)) + weight(f"{i}.bias", (units,))
            elif layer.kind == "maxpool" and not layer.options:
                x = max_pool(x, *window(layer.args[0]))
            elif layer.kind == "dropout":
                if dropout_key is not None:
                    keep = 1 - float(layer.args[0])
                    mask = jax.random.bernoulli(jax.random.fold_in(dropout_key, i), keep, x.shape)
                    x = x * mask / keep
            elif layer.kind == "relu":
                x = jax.nn.relu(x)
            elif layer.kind == "flatten":
                x = x.reshape(len(x), -1)
            else:
                raise ValueError(f"the JAX peer has no {layer}")
        return x

    def initial_weights(self, key: jax.Array, images: jax.Array) -> Weights:
        shapes: dict[str, tuple[int, ...]] = {}

        def note(name: str, shape: tuple[int, ...]) -> jax.Array:
            return jnp.zeros(shapes.setdefault(name, shape), self.dtype)

        jax.eval_shape(lambda x: self.forward(x[:1], note, None), images)
        weights = {}
        for own_key, (name, shape) in zip(
            jax.random.split(key, len(shapes)), shapes.items(), strict=True
        ):
            bound = math.prod(shapes[name.replace("bias", "weight")][:-1]) ** -0.5
            weights[name] = jax.random.uniform(own_key, shape, minval=-bound, maxval=bound)
        return weights

    def scores(self, weights: Weights, x: jax.Array, key: jax.Array | None = None) -> jax.Array:
        scores = self.forward(x, lambda name, _: weights[name].astype(self.dtype), key)
        return scores.astype(jnp.float32)

    def loss(self, weights: Weights, x: jax.Array, y: jax.Array, key: jax.Array) -> jax.Array:
        """A one-hot mask fuses with the softmax, where a gather's gradient is a scatter."""
        log_probabilities = jax.nn.log_softmax(self.scores(weights, x, key))
        return -(log_probabilities * jax.nn.one_hot(y, log_probabilities.shape[1])).sum() / len(y)

    def accuracy(self, weights: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
        """In small batches, which XLA tunes quickly."""
        batches = x.reshape(-1, math.gcd(len(x), 500), *x.shape[1:])
        labels = jax.lax.map(lambda batch: self.scores(weights, batch).argmax(1), batches)
        return (labels.reshape(-1) == y).mean()

    def load(self, args: argparse.Namespace, split: str) -> tuple[jax.Array, jax.Array]:
        limit = args.limit if split == "train" else None
        images, labels = (array[:limit] for array in load_split(args.data, split))
        return jnp.asarray(images.transpose(0, 2, 3, 1), self.dtype), jnp.asarray(labels)


def set_up(args: argparse.Namespace) -> Network:
    """Call it before anything is computed: XLA reads its flags once."""
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {GRAPHS[args.graphs]}".strip()
    jax.config.update("jax_platforms", args.device)
    jax.config.update("jax_default_prng_impl", "rbg")
    if args.precision == "fp32":
        jax.config.update("jax_default_matmul_precision", "highest")
    return Network(
        pool_before_relu(parse_model(args.model)),
        jnp.dtype(jnp.bfloat16 if args.precision == "bf16" else jnp.float32),
        convolve_by_library if args.conv == "library" else convolve_by_patches,
    )


def describe(task: str, args: argparse.Namespace) -> str:
    tuning = f"{args.conv} graphs={args.graphs} unroll={args.unroll} {args.precision}"
    return f"jax {jax.__version__} {jax.default_backend()} {task} {tuning}"


def shuffled_batches(key: jax.Array, count: int, batch: int) -> jax.Array:
    """The rows of each step of an epoch, less a last short batch."""
    return jax.random.permutation(key, count)[: count // batch * batch].reshape(-1, batch)
