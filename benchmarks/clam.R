# clam's side of clam.py: Rscript clam.R FOLDER TYPE CURVES, for the table FOLDER/core/core.csv
# Prints the version, then the CPU seconds of the quickest of three runs.
suppressMessages(library(clam))
given <- commandArgs(trailingOnly = TRUE)
# Its loess fails on depths beyond the dates, which its default range can include.
depths <- read.csv(file.path(given[1], "core", "core.csv"))$depth
pdf(NULL)
seconds <- replicate(3, sum(system.time(capture.output(suppressMessages(
  clam("core", type = as.integer(given[2]), its = as.integer(given[3]), coredir = given[1],
       dmin = ceiling(min(depths)), dmax = floor(max(depths)),
       ask = FALSE, plotpdf = FALSE, plotpng = FALSE)
)))[c("user.self", "sys.self")]))
cat(format(packageVersion("clam")), min(seconds), "\n")
