"""The training loop that both architectures share."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple, Protocol

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import nn

from codesum.errors import CodesumError
from codesum.summarizers.base import Request, Summarizer
from codesum.summarizers.devices import save_tensors, trained_weights
from codesum.summarizers.folder import WEIGHTS
from codesum.terminal import note, progress
from codesum.training.checkpoint import State, restore, save_checkpoint
from codesum.training.recipe import Schedule

_CHECKPOINT_SECONDS = 60


class Part(NamedTuple):
    """The objective's arguments for some of a batch, and their share of its loss."""

    arguments: tuple[object, ...]
    share: float = 1.0


class Course(Protocol):
    """A network, its objective and what it is shown."""

    objective: nn.Module
    epoch_size: int
    # The progress before which a stalled validation loss does not stop the run.
    fine_tuning_from: float

    @property
    def network(self) -> nn.Module:
        """The part of the objective that is saved as the model."""

    def compile(self) -> None:
        """Trade start-up time for faster steps."""

    def parts(self, step: int, process: int, progress: float) -> Sequence[Part]:
        """Return one step of one process, in parts that each fit in memory."""

    def validation_arguments(self, numbers: Sequence[int]) -> Iterator[tuple[object, ...]]:
        """Yield the objective's arguments for some validation pairs."""

    def request(self, number: int) -> Request:
        """Return a validation pair as the trained model will meet it."""

    def summarizer(self) -> Summarizer:
        """Return the network as it stands, ready to summarize."""

    def save_extras(self, folder: Path) -> None:
        """Write what the model needs beside its design and weights."""


class Loop:
    """Trains until a limit or a stall, keeping the best weights and a checkpoint in a folder."""

    def __init__(
        self,
        course: Course,
        schedule: Schedule,
        accelerator: Accelerator,
        validation: Sequence[int],
        folder: Path,
        state: State,
    ) -> None:
        self._course, self._schedule, self._accelerator = course, schedule, accelerator
        self._folder, self._state = folder, state
        self._validation = list(course.validation_arguments(validation))
        course.objective.to(accelerator.device)
        self._optimizer = torch.optim.AdamW(
            [parameter for parameter in course.objective.parameters() if parameter.requires_grad],
            betas=(0.9, 0.99),
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        if state.step:
            restore(folder, course.objective, self._optimizer)
        self._pairs_per_step = schedule.batch_size * accelerator.num_processes
        self._interrupted = False

    def _epochs(self) -> float:
        return self._state.step * self._pairs_per_step / self._course.epoch_size

    def _progress(self) -> float:
        schedule, state = self._schedule, self._state
        limits = (
            (self._epochs(), schedule.epochs),
            (state.step, schedule.max_steps),
            (state.seconds / 60, schedule.max_minutes),
        )
        return min(1.0, max(used / limit for used, limit in limits if limit))

    def _learning_rate(self, done: float) -> float:
        schedule = self._schedule
        warmth = min(1.0, 0.05 + done / schedule.warmup) if schedule.warmup else 1.0
        decay = schedule.epoch_decay ** int(self._epochs()) if schedule.epoch_decay else 1 - done
        return schedule.learning_rate * warmth * decay

    def _say(self, message: str) -> None:
        if self._accelerator.is_main_process:
            note(message)

    def validation_loss(self) -> float:
        """Return the summarizing loss on the validation pairs."""
        objective = self._course.objective.eval()
        with (
            torch.no_grad(),
            torch.compiler.set_stance("force_eager"),
            self._accelerator.autocast(),
        ):
            batches = send_to_device(self._validation, self._accelerator.device)
            losses = [float(objective(*arguments)) for arguments in batches]
        return sum(losses) / len(losses)

    def validate(self) -> float:
        """Measure the validation loss, and save the weights if they are the best so far."""
        state, device = self._state, self._accelerator.device
        # Every process must reach the same verdict.
        loss = float(
            self._accelerator.reduce(torch.tensor(self.validation_loss()).to(device), "mean")
        )
        state.validated_at = self._progress()
        if loss < state.best_loss:
            state.best_loss, state.validations_since_best = loss, 0
            if self._accelerator.is_main_process:
                weights = trained_weights(self._course.network)
                save_tensors({n: w.half() for n, w in weights.items()}, self._folder / WEIGHTS)
        elif state.validated_at > self._course.fine_tuning_from:
            state.validations_since_best += 1
        return loss

    def checkpoint(self) -> None:
        """Save all that `--resume` needs."""
        if self._accelerator.is_main_process:
            save_checkpoint(self._folder, self._state, self._course.objective, self._optimizer)

    def run(self) -> bool:
        """Train. Return False if a signal stopped the run, which can then be resumed."""

        def interrupt(*_: object) -> None:
            self._interrupted = True

        previous = {n: signal.signal(n, interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            return self._train()
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _train(self) -> bool:
        state, schedule, accelerator = self._state, self._schedule, self._accelerator
        if schedule.compile:
            self._course.compile()
        objective, optimizer = accelerator.prepare(self._course.objective, self._optimizer)
        saved_at, losses = state.seconds, []
        with progress("Training", 1, hidden=not accelerator.is_main_process) as advance:
            advance(self._progress())
            while (done := self._progress()) < 1:
                loss, interrupted = self._step(objective, optimizer, done)
                losses.append(loss)
                now, recent = self._progress(), losses[-50:]
                rate = state.step * self._pairs_per_step / state.seconds
                status = f"loss {sum(recent) / len(recent):.3f}, {rate:.1f} pairs/s"
                advance(now - done, status)
                if int(now * schedule.validations) > int(state.validated_at * schedule.validations):
                    left = state.seconds * (1 - now) / now / 60
                    self._say(
                        f"step {state.step} ({now:.0%}): {status}, "
                        f"validation loss {self.validate():.3f}, {left:.0f} min left"
                    )
                    if schedule.patience and state.validations_since_best >= schedule.patience:
                        self._say("Stopping early: the validation loss no longer falls.")
                        break
                if interrupted or state.seconds - saved_at > _CHECKPOINT_SECONDS:
                    self.checkpoint()
                    saved_at = state.seconds
                if interrupted:
                    return False
        return True

    def _step(
        self, objective: nn.Module, optimizer: torch.optim.Optimizer, done: float
    ) -> tuple[float, bool]:
        state, accelerator, started = self._state, self._accelerator, time.monotonic()
        process = accelerator.process_index
        # Seeding by step makes a resumed run drop out the same units as an unbroken one.
        torch.manual_seed(hash((self._schedule.seed, state.step, process)))
        for group in optimizer.param_groups:
            group["lr"] = self._learning_rate(done)
        parts, total = self._course.parts(state.step, process, done), 0.0
        for number, (arguments, share) in enumerate(parts, 1):
            # Processes may differ in their number of parts, so they meet only after the last.
            with accelerator.no_sync(objective) if number < len(parts) else nullcontext():
                loss = share * objective.train()(*send_to_device(arguments, accelerator.device))
                accelerator.backward(loss)
            total += loss.item()
        if self._schedule.clip_norm:
            accelerator.clip_grad_norm_(objective.parameters(), self._schedule.clip_norm)
        optimizer.step()
        optimizer.zero_grad()
        own = [total, time.monotonic() - started, float(self._interrupted)]
        shared = accelerator.reduce(torch.tensor(own, device=accelerator.device), "mean")
        if not shared.isfinite().all():
            raise CodesumError("the loss is no longer finite; start again at a lower learning-rate")
        mean_loss, seconds, interrupted = shared.tolist()
        state.step += 1
        state.seconds += seconds
        return mean_loss, bool(interrupted)
