title: Midterm exam
course: Linear Discriminant Functions and Support Vector Machines
minutes: 90
instructions: |
  Answer every question, and show your work. You may use a calculator, but no notes or books.
  Give exact values, or round to three decimal places.

  The notation is that of the book. Labels are $y_i = \pm 1$ for two classes, and
  $g(x) = w \cdot x + w_0$. The augmented weights are $a = [w_0, w]$, and the rows of $Z$ are
  $z_i = y_i [1, x_i]$.
questions:
  - bank/01_projection.md
  - bank/02_margin_run.md
  - bank/02_convergence.md
  - bank/03_normal_equations.md
  - bank/04_certificate.md
  - bank/05_line_regions.md
  - bank/06_polynomial_size.md
