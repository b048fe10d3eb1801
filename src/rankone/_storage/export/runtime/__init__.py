"""What an exported predict.py is made of. `script.py` copies only the parts that a model needs.

So this code, and all that it reaches elsewhere in rankone, may import only the standard library, NumPy and ONNX
Runtime, and for embeddings, tokenizers or Pillow. Its names share one file, and must all differ.
"""
