// The built-in members' names in words.

const WORDS = new Map([
  ["kernel_ridge", "Kernel ridge"],
  ["kernel_ridge_shape", "Kernel ridge on z-scores"],
  ["lda", "Linear discriminant"],
  ["nn", "Neural nets"],
  ["nn_shape", "Neural nets on z-scores"],
  ["svm", "SVM"],
  ["svmo", "SVM, oversampled"],
  ["svm_shape", "SVM on z-scores"],
  ["extra_trees", "Extra trees"],
  ["rf", "Random forest"],
  ["rfo", "Random forest, oversampled"],
  ["knn", "Nearest neighbours"],
  ["knn_cosine", "Neighbours by cosine"],
  ["mars", "Regression splines"],
  ["cb", "Concept vectors"],
  ["nb", "Naive Bayes"],
  ["logistic", "Logistic regression"],
]);

/** Of a name such as `rf`, `knn_3` or `lda@mrna`. A user's own member has no words. */
export const memberInWords = (name) => WORDS.get(name.replace(/(_\d+)?(@.*)?$/, ""));
