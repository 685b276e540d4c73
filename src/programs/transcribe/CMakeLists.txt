ossicle_programs(transcribe SHARING transcript-writer.cc USES audio import recognizer)
