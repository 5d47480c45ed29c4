_target_: zoo.representations.cdfg.FlowGraph
data: true
call: false
memory: false
