_target_: zoo.representations.tokens.SourceTokens
