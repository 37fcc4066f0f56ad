# The CPU time of rbacon on one core, as a batch script would call it: with its suggestions accepted,
# and its table and figure written. Usage: Rscript batch.R FOLDER CORE
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(rbacon))
pdf(NULL)

times <- system.time(
  Bacon(arguments[2], coredir = arguments[1], postbomb = 1, seed = 1, ask = FALSE,
        accept.suggestions = TRUE)
)
seconds <- times[["user.self"]] + times[["sys.self"]]
writeLines(format(seconds), file.path(arguments[1], "seconds.txt"))
