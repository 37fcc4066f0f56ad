# Times rbacon on one core and saves its draws. Usage: Rscript rbacon.R FOLDER CORE THICK ACC_MEAN SEED
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(rbacon))
pdf(NULL)

cpu <- function() sum(proc.time()[1:2])
finish <- function() {
  writeLines(format(cpu() - began), file.path(arguments[1], "seconds.txt"))
  quit(save = "no")  # What follows the sampler is tables and plots.
}
began <- NA
invisible(suppressMessages(trace(
  "bacon", quote(began <<- cpu()), exit = quote(finish()),
  where = asNamespace("rbacon"), print = FALSE
)))

invisible(Bacon(
  arguments[2], coredir = arguments[1], thick = as.numeric(arguments[3]),
  acc.mean = as.numeric(arguments[4]), seed = as.integer(arguments[5]),
  ask = FALSE, suggest = FALSE
))
