_target_: zoo.representations.columns.GreweColumns
