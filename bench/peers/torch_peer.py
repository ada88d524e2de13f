"""Training and inference throughput of PyTorch, tuned as an expert would tune it.

The data stays on the device, the optimizer is fused, and on a GPU a whole epoch replays as one CUDA
graph. The peer's figure is the best over --compile, --layout and --precision.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn
from workload import MOMENTUM, Layer, common_arguments, load_split, parse_model, report, window

Work = Callable[[], None]
Function = Callable[[torch.Tensor], torch.Tensor]

# "model" compiles the forward and backward passes, and "step" the update with them. "script" is
# TorchScript, frozen, for inference only.
COMPILERS = ["none", "model", "step", "script"]


@dataclass(frozen=True)
class Tuning:
    compiler: str = "none"
    layout: str = "nhwc"
    precision: str = "fp32"

    def __str__(self) -> str:
        how = {"none": "eager", "script": "scripted"}.get(self.compiler)
        return f"{how or f'compiled {self.compiler}'} {self.layout} {self.precision}"

    @property
    def memory_format(self) -> torch.memory_format:
        return torch.channels_last if self.layout == "nhwc" else torch.contiguous_format

    def autocast(self, device: str) -> torch.autocast:
        return torch.autocast(device, torch.bfloat16, self.precision == "bf16", cache_enabled=False)


def make_module(layer: Layer) -> nn.Module:
    stride, pad = layer.options.get("stride"), layer.options.get("pad", 0)
    bias = bool(layer.options.get("bias", 1))
    match layer.kind:
        case "conv":
            return nn.LazyConv2d(
                int(layer.args[0]), window(layer.args[1]), stride or 1, pad, bias=bias
            )
        case "dense":
            return nn.LazyLinear(int(layer.args[0]), bias=bias)
        case "maxpool" | "avgpool":
            pool = nn.MaxPool2d if layer.kind == "maxpool" else nn.AvgPool2d
            ceil = bool(layer.options.get("ceil", 0))
            return pool(window(layer.args[0]), stride, pad, ceil_mode=ceil)
        case "dropout":
            return nn.Dropout(float(layer.args[0]))
    plain = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "flatten": nn.Flatten}
    return plain[layer.kind]()


def make_model(spec: str, images: torch.Tensor, tuning: Tuning) -> nn.Sequential:
    model = nn.Sequential(*map(make_module, parse_model(spec))).to(images)
    model(images[:2])  # Gives the lazy layers their shapes.
    return model.to(memory_format=tuning.memory_format)


def tune_host() -> None:
    """Flushes denormals, as flashcnn does, and stops glibc returning activations to the kernel.

    The second is worth up to 1.5x on a CPU.
    """
    torch.set_flush_denormal(True)
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(m_trim_threshold, 2**31 - 1)
    libc.mallopt(m_mmap_max, 0)


def compiled(function: Function, images: torch.Tensor, freeze: bool = False) -> Function:
    """On a CPU, C++ calls the kernels, so that Python's overhead is paid once per call."""
    options = {"max_autotune": True} if images.is_cuda else {"cpp_wrapper": True}
    result: Function = torch.compile(
        function, fullgraph=True, dynamic=False, options=options | {"freezing": freeze}
    )
    return result


def make_step(
    model: nn.Module, images: torch.Tensor, labels: torch.Tensor, rate: float, tuning: Tuning
) -> Function:
    """One update on the images at the given rows."""

    def batch_loss(forward: Function, rows: torch.Tensor) -> torch.Tensor:
        with tuning.autocast(images.device.type):
            batch = images.index_select(0, rows).contiguous(memory_format=tuning.memory_format)
            return nn.functional.cross_entropy(forward(batch), labels.index_select(0, rows))

    if tuning.compiler == "step":
        weights = {name: weight.detach() for name, weight in model.named_parameters()}
        velocities = {name: torch.zeros_like(weight) for name, weight in weights.items()}

        def whole_step(rows: torch.Tensor) -> torch.Tensor:
            gradients, loss = torch.func.grad_and_value(
                lambda w: batch_loss(lambda x: torch.func.functional_call(model, w, x), rows)
            )(weights)
            for name, gradient in gradients.items():
                weights[name].sub_(velocities[name].mul_(MOMENTUM).add_(gradient), alpha=rate)
            return loss

        return compiled(whole_step, images)

    def model_loss(rows: torch.Tensor) -> torch.Tensor:
        return batch_loss(model, rows)

    optimizer = torch.optim.SGD(model.parameters(), rate, MOMENTUM, fused=True)
    loss_of = compiled(model_loss, images) if tuning.compiler == "model" else model_loss

    def step(rows: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        loss = loss_of(rows)
        loss.backward()
        optimizer.step()
        return loss

    return step


def replayed(work: Work, images: torch.Tensor) -> Work:
    """On a GPU, `work` as one CUDA graph, and a wait for it."""
    if not images.is_cuda:
        return work
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return replay


def make_epoch(step: Function, images: torch.Tensor, batch: int) -> Work:
    """A shuffled pass over the images, less a last short batch."""
    order = torch.arange(len(images) // batch * batch, device=images.device)

    def steps() -> None:
        for rows in order.split(batch):
            step(rows)

    run = replayed(steps, images)

    def epoch() -> None:
        order.copy_(torch.randperm(len(images), device=images.device)[: len(order)])
        run()

    return epoch


def make_inference(model: nn.Module, images: torch.Tensor, batch: int, tuning: Tuning) -> Work:
    """A pass over the images, a batch to a call, less a last short batch."""
    whole = images[: len(images) // batch * batch]
    batches = [x.clone(memory_format=tuning.memory_format) for x in whole.split(batch)]
    forward = model.eval()
    if tuning.compiler == "script":
        with torch.no_grad():
            forward = torch.jit.optimize_for_inference(torch.jit.trace(model, batches[0]))
    elif tuning.compiler != "none":
        forward = compiled(model, images, freeze=True)

    def infer() -> None:
        with torch.inference_mode(), tuning.autocast(images.device.type):
            for x in batches:
                forward(x)

    return replayed(infer, images)


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--task", choices=["train", "infer"], default="train")
    parser.add_argument("--compile", nargs="?", choices=COMPILERS, default="none", const="model")
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16"], default="fp32")
    parser.add_argument("--layout", choices=["nhwc", "nchw"], default="nhwc")
    args = parser.parse_args()
    if args.compile == "script" and args.task == "train":
        parser.error("--compile script is for --task infer")

    tune_host()
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = args.precision != "fp32"
    torch.backends.cuda.matmul.allow_tf32 = args.precision != "fp32"

    def load(split: str, limit: int | None = None) -> list[torch.Tensor]:
        return [torch.from_numpy(a[:limit]).to(args.device) for a in load_split(args.data, split)]

    tuning = Tuning(args.compile, args.layout, args.precision)
    images, labels = load("train", args.limit)
    model = make_model(args.model, images, tuning)
    if args.task == "train":
        work = make_epoch(make_step(model, images, labels, args.lr, tuning), images, args.batch)
    else:
        work = make_inference(model, images, args.batch, tuning)

    @torch.no_grad()
    def accuracy() -> float:
        test_images, test_labels = load("t10k")
        logits = torch.cat([model.eval()(part) for part in test_images.split(500)])
        return float((logits.argmax(1) == test_labels).double().mean())

    peer = f"torch {torch.__version__} {args.device} {args.task} {tuning}"
    report(peer, args, len(images) // args.batch * args.batch, work, accuracy)


if __name__ == "__main__":
    main()
