# The ORL table of Yang, Zhang, Frangi and Yang (2004): the first 1 to 5 images of each subject, at the best dimension.
#   facesub report results/orl_2dpca --table paper
dataset: orl
protocol: {kind: first, gallery_per_subject: [1, 2, 3, 4, 5]}
method:
  - {kind: 2dpca, metric: yang, dimensions: {from: 1, to: 10}}
  - {kind: pca, metric: l2, dimensions: [10, 20, 30, 39, 60, 79, 119, 159, 199]}
