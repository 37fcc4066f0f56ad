"""The works that a methods paragraph can cite, each under the words that cite it."""

REFERENCES = {
    "Aquino-López et al. 2018": "Aquino-López, M. A., Blaauw, M., Christen, J. A. and Sanderson, "
    "N. K. (2018). Bayesian analysis of 210Pb dating. Journal of Agricultural, Biological and "
    "Environmental Statistics 23, 317–333.",
    "Blaauw 2010": "Blaauw, M. (2010). Methods and code for 'classical' age-modelling of "
    "radiocarbon sequences. Quaternary Geochronology 5, 512–518.",
    "Blaauw and Christen 2011": "Blaauw, M. and Christen, J. A. (2011). Flexible paleoclimate "
    "age-depth models using an autoregressive gamma process. Bayesian Analysis 6, 457–474.",
    "Bronk Ramsey 2008": "Bronk Ramsey, C. (2008). Deposition models for chronological records. "
    "Quaternary Science Reviews 27, 42–60.",
    "Bronk Ramsey 2009": "Bronk Ramsey, C. (2009). Dealing with outliers and offsets in "
    "radiocarbon dating. Radiocarbon 51, 1023–1045.",
    "Bronk Ramsey and Lee 2013": "Bronk Ramsey, C. and Lee, S. (2013). Recent and planned "
    "developments of the program OxCal. Radiocarbon 55, 720–730.",
    "Haslett and Parnell 2008": "Haslett, J. and Parnell, A. (2008). A simple monotone process "
    "with application to radiocarbon-dated depth chronologies. Journal of the Royal Statistical "
    "Society C 57, 399–418.",
    "Heaton et al. 2020": "Heaton, T. J. et al. (2020). Marine20: the marine radiocarbon age "
    "calibration curve (0–55,000 cal BP). Radiocarbon 62. doi:10.1017/RDC.2020.68",
    "Hogg et al. 2013": "Hogg, A. G. et al. (2013). SHCal13 Southern Hemisphere calibration, "
    "0–50,000 years cal BP. Radiocarbon 55(4). doi:10.2458/azu_js_rc.55.16783",
    "Hogg et al. 2020": "Hogg, A. G. et al. (2020). SHCal20 Southern Hemisphere calibration, "
    "0–55,000 years cal BP. Radiocarbon 62. doi:10.1017/RDC.2020.59",
    "Hua et al. 2013": "Hua, Q., Barbetti, M. and Rakowski, A. Z. (2013). Atmospheric radiocarbon "
    "for the period 1950–2010. Radiocarbon 55(4).",
    "Laskar et al. 2004": "Laskar, J. et al. (2004). A long-term numerical solution for the "
    "insolation quantities of the Earth. Astronomy & Astrophysics 428, 261–285.",
    "Malinverno and Meyers 2024": "Malinverno, A. and Meyers, S. R. (2024). Bayesian estimation of "
    "past astronomical frequencies, lunar distance, and length of day from sediment cycles. "
    "Geochemistry, Geophysics, Geosystems 25.",
    "Reimer et al. 2013": "Reimer, P. J. et al. (2013). IntCal13 and Marine13 radiocarbon age "
    "calibration curves 0–50,000 years cal BP. Radiocarbon 55(4). doi:10.2458/azu_js_rc.55.16947",
    "Reimer et al. 2020": "Reimer, P. J. et al. (2020). The IntCal20 Northern Hemisphere "
    "radiocarbon age calibration curve (0–55 cal kBP). Radiocarbon 62. doi:10.1017/RDC.2020.41",
    "Trayler et al. 2024": "Trayler, R. B., Meyers, S. R., Sageman, B. B. and Schmitz, M. D. "
    "(2024). Bayesian integration of astrochronology and radioisotope geochronology. "
    "Geochronology 6, 107–123.",
    "Vehtari et al. 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: an improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis 16, 667–718.",
}


def cited_in(text: str) -> list[str]:
    """The full reference of each work that the text cites, in alphabetical order."""
    return [reference for words, reference in REFERENCES.items() if words in text]
