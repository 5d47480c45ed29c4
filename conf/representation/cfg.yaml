_target_: zoo.representations.cdfg.FlowGraph
data: false
call: false
memory: false
