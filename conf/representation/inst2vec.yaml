_target_: zoo.representations.inst2vec.Inst2Vec
vectors: null  # a file from `zoo pretrain`; null takes the shipped vectors
