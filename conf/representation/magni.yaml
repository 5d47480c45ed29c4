_target_: zoo.representations.columns.MagniColumns
