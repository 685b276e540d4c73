ossicle_programs(transcribe USES recognizer)
