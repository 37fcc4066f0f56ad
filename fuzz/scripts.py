"""Fuzz the reader of OxCal scripts."""

import re
from pathlib import Path
from random import Random

from harness import main, mutated_text

from agedepth.formats.oxcal import read_script

SCRIPT = """Options() { Resolution=1; BCAD=TRUE; kIterations=30; };
Plot() {
  Outlier_Model("General", T(5), U(0,4), "t");
  Outlier_Model("Charcoal", Exp(1,-10,0), U(0,3), "t");
  Curve("air", "IntCal20.14c"); Curve("sea", "Marine20.14c"); Delta_R("local", 100, 30);
  Mix_Curves("mixed", "air", "local", 40, 10);
  P_Sequence("core", 1, 0.5, U(-2,2)) {
    Boundary("base");
    R_Date("A", 4500, 40) { z=180; Outlier("General", 0.05); };
    R_Combine("B") { R_Date(3000, 30); R_Date(3040, 2*15); z=120; };
    /* an ash */ Date("ash", N(calBP(2500), 20)) { z=100; };
    C_Date("C", BC(100), 30) { z=75; Outlier(1); };
    R_F14C("D", 0.9, 0.003) { z=40; };
    Boundary("top", N(AD(2010), 2)) { z=0; };
  };
  Sequence() { Boundary(); R_Date(900, 20); Span("s"); Interval("i"); Boundary(); };
  Difference("d", "top", "ash");
};"""
TOKEN = r'("[^"]*"|[\w.]+)'
WORDS = [
    *"(){};,=\"'\\+-*/&|. \n\0“٣²",
    *("/*", "*/", "//", "0", "-1", "1e308", "1e-320", "1e999", "9" * 400, '""', '"=A"', "1/0"),
    *("U_Sequence", "D_Sequence", "V_Sequence", "Gap", "Combine", "Before", "After", "Age", "var"),
    *("Sum", "Reservoir", "LnN", "Top_Hat", "Tau_Boundary", "U(1,1)", "N(0,0)", "N(1,1)+N(2,1)"),
    *re.findall(TOKEN, SCRIPT),
]


def case(rng: Random, folder: Path) -> None:
    parts = re.split(TOKEN, SCRIPT)
    for _ in range(rng.randint(0, 2)):
        parts[rng.randrange(1, len(parts), 2)] = rng.choice(WORDS)
    lines = "".join(parts).splitlines()
    if rng.random() < 0.3:
        lines.insert(rng.randrange(len(lines)), rng.choice(lines))
    text = "\n".join(lines)
    text = mutated_text(text, WORDS, rng) if rng.random() < 0.4 else text
    (folder / "script.oxcal").write_text(text, encoding="utf-8")
    read_script(folder / "script.oxcal")


if __name__ == "__main__":
    main(case)
