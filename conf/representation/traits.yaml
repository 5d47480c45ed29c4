_target_: zoo.representations.traits.Traits
trip_count: 32
