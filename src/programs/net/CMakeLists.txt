ossicle_programs(net-average net-change-units net-copy net-initialize net-model-info USES model)
ossicle_programs(net-output-extract USES gpu model)
ossicle_programs(net-topology USES io layers)
