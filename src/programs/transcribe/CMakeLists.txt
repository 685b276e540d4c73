ossicle_programs(transcribe SHARING transcript-writer.cc USES audio import recognizer)
target_sources(transcribe PRIVATE ordered-results.cc)
