# One recipe for any data set: three front ends, each with regularised LDA, and their scores fused.
# The shrinkages, and the weight that each front end gets, come from each split's training images.
#   facesub run configs/best.yaml --set 'dataset={kind: folder, root: my_faces}'
dataset: orl
method:
  kind: fusion
  label: best
  weights: auto
  of:
    - kind: lda  # fine texture, nearly blind to lighting
      metric: cosine
      dimensions: all
      preprocess: &fine
        - {kind: resize, width: 32, height: 32}
        - tan_triggs
        - mirror
        - {kind: gabor, scales: 3, wavelength: 2.2, stride: 2, normalize: true}
        - unit_length
    - kind: lda  # coarser structure, tolerant of shifts and pose
      metric: cosine
      dimensions: all
      preprocess: &coarse
        - {kind: resize, width: 32, height: 32}
        - tan_triggs
        - mirror
        - {kind: gabor, scales: 5, wavelength: 3, stride: 2}
        - unit_length
    - kind: lda  # local patterns, pooled over large cells
      metric: cosine
      dimensions: all
      preprocess: &patterns
        - {kind: resize, width: 64, height: 64}
        - mirror
        - {kind: lbp, radius: 2, grid: 4, root: true}
        - unit_length
  # One image shows nothing of how lighting changes a face, so what sets gallery images apart most may be the light.
  # The Mahalanobis metric plays those directions down.
  one_image:
    kind: fusion
    rule: softmin
    weights: [4, 6, 2, 3]
    metric: mahalanobis_cosine
    dimensions: all
    of:
      - {kind: lda, preprocess: *fine}
      - {kind: lda, preprocess: *coarse}
      - {kind: lda, preprocess: *patterns}
      - kind: pca  # the finest texture, which is left even in deep shadow
        preprocess:
          - {kind: resize, width: 32, height: 32}
          - gamma
          - mirror
          - {kind: gradient_orientation, order: 3}
          - unit_length
