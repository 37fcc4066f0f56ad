# Times Bchron on one table and saves its draws. Usage: Rscript bchron.R DATES FOLDER SEED
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(Bchron))
dates <- read.csv(arguments[1])
depths <- seq(min(dates$position), max(dates$position), length.out = 20)
set.seed(as.integer(arguments[3]))

seconds <- system.time(invisible(capture.output(fit <- with(dates, Bchronology(
  ages, ageSds, position, thickness, calCurves, id, predictPositions = depths
)))))
write.csv(fit$thetaPredict, file.path(arguments[2], "ages.csv"), row.names = FALSE)
writeLines(format(sum(seconds[1:2])), file.path(arguments[2], "seconds.txt"))
