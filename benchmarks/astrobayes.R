# Times astroBayes on the four tables in a folder, and saves its draws of age. Run by astrobayes.py.
suppressWarnings(suppressMessages(library(astroBayes)))
folder <- commandArgs(trailingOnly = TRUE)[1]
table <- function(name) read.csv(file.path(folder, paste0(name, ".csv")), fileEncoding = "UTF-8-BOM")
iterations <- 10000
burn <- 1000

set.seed(1)
seconds <- system.time(capture.output(model <- astro_bayes_model(
  table("dates"), table("record"), table("targets"), table("layers"),
  iterations = iterations, burn = burn
)))

curves <- as.matrix(model$model_iterations)
if (nrow(curves) != nrow(model$CI)) curves <- t(curves)
rows <- round(seq(1, nrow(curves), length.out = 22))[2:21]
ages <- t(curves[rows, tail(seq_len(ncol(curves)), iterations - burn)])
colnames(ages) <- model$CI$position[rows]
write.csv(ages, file.path(folder, "ages.csv"), row.names = FALSE)
writeLines(as.character(sum(seconds[1:2])), file.path(folder, "seconds.txt"))
