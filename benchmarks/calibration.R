# Bchron's side of calibration.py: Rscript calibration.R DATES.csv MEDIANS.csv
# Prints the version, then the CPU seconds to calibrate and to find medians and ranges.
suppressMessages(library(Bchron))
paths <- commandArgs(trailingOnly = TRUE)
dates <- read.csv(paths[1])
cpu <- function(work) sum(system.time(work)[c("user.self", "sys.self")])

calibrating <- cpu(
  calibrated <- BchronCalibrate(dates$age, dates$error, rep("intcal20", nrow(dates)))
)
summarising <- cpu({
  ranges <- lapply(calibrated, hdr, prob = 0.954)
  medians <- sapply(calibrated, function(date) {
    date$ageGrid[which.max(cumsum(date$densities) >= sum(date$densities) / 2)]
  })
})
write.csv(data.frame(median = medians), paths[2], row.names = FALSE)
cat(format(packageVersion("Bchron")), calibrating, summarising, "\n")
