# Times astrochron on a record, and saves its results. Run by spectra.py, which passes the folder.
suppressMessages(library(astrochron))
folder <- commandArgs(trailingOnly = TRUE)[1]
record <- read.csv(file.path(folder, "record.csv"))
keep <- function(name, values) {
  writeBin(as.numeric(as.matrix(values)), file.path(folder, paste0(name, ".bin")))
}
quietly <- function(tool, ...) tool(..., genplot = FALSE, verbose = FALSE)
cpu_seconds <- function(run) min(replicate(3, sum(system.time(run())[1:2])))

evolutive <- function() quietly(eha, record, output = 1)
search <- function(...) quietly(timeOpt, record, numsed = 100, output = 1, ...)
keep("seconds", c(cpu_seconds(evolutive), cpu_seconds(search)))

keep("evolutive power", quietly(eha, record, output = 2)[, -1])
keep("timeOpt", search()[, 4])
keep("timeOpt, eccentricity", search(fit = 2)[, 4])
keep("multitaper power", quietly(mtm, record, output = 1)[, 2])
band <- quietly(taner, record, flow = 3.5, fhigh = 6.5)
keep("band-pass", band[, 2])
keep("envelope", quietly(hilbert, band)[, 2])
