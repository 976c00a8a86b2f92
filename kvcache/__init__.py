"""The language model: llama.cpp, model files, prompts and KV states."""
