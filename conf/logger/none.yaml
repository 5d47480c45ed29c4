_target_: zoo.tracking.base.Tracker
