ossicle_programs(transcribe USES import recognizer)
