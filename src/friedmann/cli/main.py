"""The `friedmann` command. Exit status: 0 done, 2 bad input, 3 a check failed."""

import gc
import io
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from friedmann.cli import compare, data, grid, models, one_model, predict, reproduce, spectrum
from friedmann.errors import InputError

app = App(
    name="friedmann",
    help="Write a cosmological model in Python, name the data, and get the checked table of your paper.",
    help_epilogue="Exit status: 0 done, 2 bad input, 3 finished but a check failed.",
    default_parameter=Parameter(negative=(), json_dict=False, json_list=False),
    result_action="return_value",
    exit_on_error=False,
    print_error=False,
    suppress_keyboard_interrupt=False,
)
app.register_install_completion_command()

# These modules import nothing heavy until their command runs.
for command in (
    *(one_model.fit, grid.grid, compare.compare, grid.restyle, one_model.profile, spectrum.spectrum),
    *(models.models, data.app, one_model.train, predict.predict, one_model.forecast, one_model.significance),
    reproduce.app,
):
    app.command(command)


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status. Commands return theirs, or None for 0."""
    try:
        status = app(arguments)
    except BrokenPipeError:
        return 141  # as `friedmann models | head` expects
    except (InputError, CycloptsError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to go on.", file=sys.stderr)
        return 130
    return status if isinstance(status, int) else 0


def main() -> None:
    # Imports make many objects and no garbage; collecting less often saves a fifth of a short fit.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal without Greek letters gets stand-ins.
        sys.stdout.reconfigure(errors="replace")
    status = run(sys.argv[1:])
    # Spares Python a last search of every object for garbage.
    gc.freeze()
    sys.exit(status)
