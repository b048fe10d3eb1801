"""Logistic and softmax regression under an L1 or elastic-net penalty.

    minimise  Σᵢ costsᵢ · loss(W·aᵢ, labelsᵢ)  +  Σ over penalised entries of  l1·|w| + ½·l2·w²

An L1 penalty depends on the basis, so W has a row for every class, or one for two classes. An
"entry" is a position in the flattened W. Proximal Newton steps run on a working set of entries, and
a duality gap over all of them stops the solver. An entry's "correlation" is the loss's gradient there,
Aᵀr for the residuals r. At the optimum it is at most l1 in size wherever the weight is zero.

Lee, Sun and Saunders (2014), "Proximal Newton-type methods for minimizing composite functions".
"""
