import subprocess
import sys
from dataclasses import replace

import pytest

import agedepth as ad


def test_the_paragraph_tells_what_was_done(core, awkward):
    paragraph, *references = core.methods().split("\n\n")
    for words in (
        f"agedepth {ad.__version__} from 15 radiocarbon dates and 2 calendar ages",
        "IntCal20 (Reimer et al. 2020)",
        "excluded from the table of dates SIM-05",
        f"{awkward[0]} (229 cm) fitted poorly but was kept",
        "outside 0 cm to 415 cm are extrapolated",
        "seed 1",
    ):
        assert words in paragraph
    assert [reference.split(",")[0] for reference in references] == ["Reimer", "Vehtari"]


def test_the_paragraph_gives_the_priors_and_the_section(broken_core):
    paragraph, model = broken_core.methods(), broken_core.model
    assert f"sections of {model.thick:g} cm" in paragraph
    assert "a hiatus at 50 cm, an instant deposit from 10 cm to 20 cm and a change" in paragraph
    assert "No date was excluded" in paragraph
    assert "Blaauw, M. and Christen" in paragraph
    assert "IntCal" not in paragraph


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (ad.Bacon(normal=True), "Dating errors were normal"),
        (ad.Bchron(), "outlier probability of 0.01"),
        (ad.Clam(type="polynomial", outliers=[2]), "degree 1 with probability weights"),
        (ad.Clam(outliers=[2]), "(10) out of the fit"),
        (ad.PSequence(k0=2), "k0 = 2 per depth unit and a uniform prior on log10(k/k0) from -2"),
        (ad.PSequence(k=1, outliers="none"), "k fixed at 1 per depth unit. No outlier model"),
        (ad.VSequence(rate=20, errors=5), "at 20 yr/depth unit and errors of 5."),
    ],
)
def test_each_model_describes_its_own_settings(calendar_dates, model, words):
    fit = ad.fit(calendar_dates([0, 10, 20, 30], [1000, 1200, 1400, 1600]), model, seed=1)
    assert words in fit.methods()


def test_the_verdict_on_cycles_leads_unless_the_fit_failed(core, tmp_path):
    said = "No cycles detected: the record is noise."
    draws = replace(core.posterior.draws, notes=(said,))
    fit = ad.Chronology(replace(core.posterior, draws=draws))
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index(said) < page.index("Converged:")
    assert fit.verdict[0] == said
    assert said in fit.methods()
    poor = draws.diagnostics._replace(r_hat=draws.diagnostics.r_hat + 1)
    failed = ad.Chronology(replace(core.posterior, draws=replace(draws, diagnostics=poor)))
    assert failed.verdict[0].startswith("NOT CONVERGED")
    assert "NOT CONVERGED" in failed.methods()


def test_a_whole_run_with_its_report_never_loads_matplotlib(tmp_path):
    script = (
        "import sys, agedepth as ad\n"
        "ad.run(ad.example_file('lake.toml'), sys.argv[1], progress=False)\n"
        "print('matplotlib' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], timeout=300)
    assert printed.strip() == b"False"


def test_the_paragraph_says_where_a_core_was_split(calendar_dates):
    depths = [*range(12), 100, 200]
    dates = calendar_dates(depths, [100 + 5 * depth for depth in depths], 1)
    assert "split at 11," in ad.fit(dates, ad.Bchron(), seed=1).methods()
