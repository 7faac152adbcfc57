title: Final exam
course: Linear Discriminant Functions and Support Vector Machines
minutes: 180
instructions: |
  Answer every question, and show your work. You may use a calculator, but no notes or books.
  Give exact values, or round to three decimal places.

  The notation is that of the book. Labels are $y_i = \pm 1$ for two classes, and
  $g(x) = w \cdot x + w_0$. The augmented weights are $a = [w_0, w]$, and the rows of $Z$ are
  $z_i = y_i [1, x_i]$.
questions:
  - bank/01_gaussian_bayes.md
  - bank/03_fisher.md
  - bank/04_step.md
  - bank/06_conic.md
  - bank/07_geometry.md
  - bank/07_closure.md
  - bank/08_hard_margin.md
  - bank/08_dual.md
  - bank/08_slack.md
  - bank/09_newton.md
  - bank/10_confusion.md
  - bank/10_leakage.md
  - bank/11_flattest_line.md
