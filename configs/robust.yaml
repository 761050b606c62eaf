# One recipe for any data set whose probes may be noisy or partly hidden. It is not told which.
# Each probe is decided mostly by the members that single out one subject for it.
#   facesub run configs/robust.yaml --set 'perturb=[{kind: block, share: 0.4}, {kind: pixel_noise, share: 0.5}]'
dataset: orl
method:
  kind: fusion
  label: robust
  rule: softmin
  preprocess: {kind: despeckle, sigma: 0.8, tolerance: 0.06}
  of:
    - kind: pixels  # the finest texture: a strip of a well-aligned face is enough
      metric: l2
      preprocess:
        - {kind: resize, width: 84, height: 96}
        - {kind: gradient_orientation, order: 2}
        - unit_length
    - kind: lda  # local patterns in small cells, of which a block spoils only some
      metric: cosine
      dimensions: all
      preprocess: &patterns
        - {kind: resize, width: 64, height: 64}
        - mirror
        - {kind: lbp, radius: 1, grid: 8, root: true}
    # The same patterns without LDA, which a block can mislead, under two classifiers.
    - {kind: pixels, metric: cosine, preprocess: *patterns}
    - {kind: pixels, classifier: collaborative, ridge: 1, preprocess: *patterns}
    - kind: lda  # the balance of directions at each point, whatever the contrast
      metric: cosine
      dimensions: all
      preprocess:
        - {kind: resize, width: 64, height: 64}
        - mirror
        - {kind: gabor, scales: 3, wavelength: 4, sigma: 0.6, stride: 4, normalize: true}
    - kind: lda  # coarser structure, tolerant of shifts and pose
      metric: cosine
      dimensions: all
      preprocess:
        - {kind: resize, width: 32, height: 32}
        - tan_triggs
        - mirror
        - {kind: gabor, scales: 5, wavelength: 3, stride: 2}
        - unit_length
