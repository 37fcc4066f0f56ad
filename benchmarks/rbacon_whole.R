# rbacon's whole default call. Usage: Rscript rbacon_whole.R FOLDER CORE
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(rbacon))
pdf(NULL)
invisible(Bacon(arguments[2], coredir = arguments[1], ask = FALSE, suggest = FALSE))
