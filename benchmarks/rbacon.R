# Times rbacon on one core and saves its draws. Usage: Rscript rbacon.R FOLDER CORE THICK ACC_MEAN SEED
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(rbacon))
pdf(NULL)

cpu <- function() sum(proc.time()[1:2])
began <- ended <- NA
invisible(suppressMessages(trace(
  "bacon", quote(began <<- cpu()), exit = quote(ended <<- cpu()),
  where = asNamespace("rbacon"), print = FALSE
)))

whole <- cpu()
invisible(Bacon(
  arguments[2], coredir = arguments[1], thick = as.numeric(arguments[3]),
  acc.mean = as.numeric(arguments[4]), seed = as.integer(arguments[5]),
  ask = FALSE, suggest = FALSE
))
writeLines(paste(ended - began, cpu() - whole), file.path(arguments[1], "seconds.txt"))
