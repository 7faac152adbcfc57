format: jb-book
root: book/intro
parts:
  - caption: Before you start
    chapters:
      - file: book/schedule  # only in a course that has a schedule
      - file: book/get_started
      - file: book/notation
  - caption: Chapters
    numbered: 3
    chapters:
      - file: book/chapters/01_hyperplanes
      - file: book/chapters/02_perceptron
      - file: book/chapters/03_mse
      - file: book/chapters/04_ho_kashyap
      - file: book/chapters/05_multiclass
      - file: book/chapters/06_generalized
      - file: book/chapters/07_kernels
      - file: book/chapters/08_svm
        sections:
          - glob: book/chapters/08[a-z]_*
  - caption: Beyond the lectures
    numbered: 3
    chapters:
      - file: book/chapters/09_losses
      - file: book/chapters/10_evaluation
      - file: book/chapters/11_regression
  - caption: Putting it together
    chapters:
      - file: book/case_study
      - file: book/practice_exam
  - caption: Assignments
    chapters:
      # An assignment is released, to the site and the wheel, once it is listed here.
      - file: book/assignments/01_hyperplanes
      - file: book/assignments/02_perceptron
      - file: book/assignments/03_mse
      - file: book/assignments/04_ho_kashyap
      - file: book/assignments/05_multiclass
      - file: book/assignments/06_generalized
      - file: book/assignments/07_kernels
      - file: book/assignments/08_svm
      - file: book/assignments/09_losses
      - file: book/assignments/10_evaluation
      - file: book/assignments/11_regression
  - caption: Reference
    chapters:
      - file: book/formulas
      - file: book/methods
      - file: book/errata
      - file: book/appendix
      - file: book/glossary
      - file: book/reference/api
        sections:
          - glob: book/reference/api/*
      - file: book/reference/bibliography
