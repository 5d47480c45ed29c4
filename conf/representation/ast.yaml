_target_: zoo.representations.ast.SyntaxGraph
data: false
