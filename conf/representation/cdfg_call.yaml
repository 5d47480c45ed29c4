_target_: zoo.representations.cdfg.FlowGraph
data: true
call: true
memory: false
