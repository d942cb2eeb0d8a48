"""The figures, for the paper's recipe on the task's whole file."""

from pathlib import Path

from benchmarks.paper.plan import Run, Study
from benchmarks.paper.results import Result, trained_model
from qindex.nsurl import charts
from qindex.nsurl.figures import plot, save

# The subjects of the paper's Figures 4 to 7, and questions like those of its Figure 8.
MARKS = ["تحضير", "تعريف", "لغة", "أين"]
QUESTIONS = [
    "من هو المدير العام؟",
    "ما هو تعريف المدير العام؟",
    "ما أجمل ما قيل بالموت؟",
    "ما هو الموت؟",
]


def draw(study: Study, out: Path) -> None:
    model = trained_model(study, Run("unseen", "paper", 1))
    list(plot(study.whole_file, out, [str(model)], marks=MARKS, questions=QUESTIONS, replace=True))
    (out / "reliability.png").unlink()  # these are its training pairs

    results = {str(run): Result.find(study, run) for run in study.runs() if run.recipe == "paper"}
    losses = {name: result.losses for name, result in results.items() if result}
    dev_f1 = {
        name: [100 * f1 for f1 in result.dev_f1]
        for name, result in results.items()
        if result and result.dev_f1
    }
    save(charts.curves(losses, dev_f1), out / "curves.png")
