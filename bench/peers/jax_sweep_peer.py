"""Many one-epoch runs at once in JAX: vmap over the seeds, around one lax.scan.

The work is that of `flashcnn sweep --model lenet5 --epochs 1`: each run draws its own weights and
order, and trains with Adam on a triangular schedule. The test pass is left out of the time.
`epoch_seconds` is of the whole sweep, and `test_accuracy` is the mean over its runs.
"""

import jax
import jax.numpy as jnp
from jax_model import Weights, add_tuning_arguments, describe, set_up, shuffled_batches
from workload import common_arguments, report

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
WARMUP = 0.15

State = tuple[Weights, Weights, Weights]  # Weights and their two moments.


def adam(state: State, gradients: Weights, step: jax.Array, rate: jax.Array) -> State:
    weights, first, second = state
    first = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, first, gradients)
    second = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, second, gradients)
    size, correction = rate / (1 - BETA1 ** (step + 1)), 1 / (1 - BETA2 ** (step + 1))
    weights = jax.tree.map(
        lambda w, m, v: w - size * m / (jnp.sqrt(v * correction) + EPSILON), weights, first, second
    )
    return weights, first, second


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--runs", type=int, default=132)
    add_tuning_arguments(parser)
    parser.set_defaults(model="lenet5", lr=0.01, unroll=1)
    args = parser.parse_args()
    network = set_up(args)
    images, labels = network.load(args, "train")
    steps = len(images) // args.batch

    def run(key: jax.Array, x: jax.Array, y: jax.Array) -> Weights:
        def step(state: State, work: tuple[jax.Array, ...]) -> tuple[State, None]:
            index, rows, step_key = work
            at = (index + 0.5) / steps
            rate = args.lr * jnp.minimum(at / WARMUP, (1 - at) / (1 - WARMUP))
            gradients = jax.grad(network.loss)(state[0], x[rows], y[rows], step_key)
            return adam(state, gradients, index, rate), None

        weights_key, order_key, dropout_key = jax.random.split(key, 3)
        weights = network.initial_weights(weights_key, x)
        zeros = jax.tree.map(jnp.zeros_like, weights)
        work = (
            jnp.arange(steps, dtype=jnp.float32),
            shuffled_batches(order_key, len(x), args.batch),
            jax.random.split(dropout_key, steps),
        )
        final: State = jax.lax.scan(step, (weights, zeros, zeros), work, unroll=args.unroll)[0]
        return final[0]

    def mean_accuracy(models: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
        return jax.lax.map(lambda weights: network.accuracy(weights, x, y), models).mean()

    keys = jax.random.split(jax.random.key(0), args.runs)
    sweep = jax.jit(jax.vmap(run, (0, None, None))).lower(keys, images, labels).compile()
    models: Weights = {}

    def run_sweep() -> None:
        models.update(jax.block_until_ready(sweep(keys, images, labels)))

    def accuracy() -> float:
        return float(jax.jit(mean_accuracy)(models, *network.load(args, "t10k")))

    report(describe("sweep", args), args, args.runs * steps * args.batch, run_sweep, accuracy)


if __name__ == "__main__":
    main()
