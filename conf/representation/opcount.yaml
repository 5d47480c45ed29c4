_target_: zoo.representations.opcount.OpCount
trip_count: 300  # Of a loop whose own is not constant.
features: [lp, noi, nmi, fpops, bars, tc, ldep]
