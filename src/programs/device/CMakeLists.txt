ossicle_programs(device-info USES gpu)
