ossicle_programs(compute-perplexity interpolate-ngram-lms USES lang lm)
