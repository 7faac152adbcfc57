# The seven-week plan of teaching.md. Build it with: ldfcourse build --config docs/course.yml --slides
title: Linear Classifiers and Kernel Methods
institution: Your department
lecturer: Your name
skip: []
schedule:
  - {date: 2027-01-11, lectures: 01_hyperplanes, reading: 1}
  - {date: 2027-01-14, lectures: 02_perceptron, reading: 2}
  - {date: 2027-01-18, lectures: 03_mse, reading: 3, due: [1, 2]}
  - {date: 2027-01-21, lectures: 04_ho_kashyap, reading: 4}
  - {date: 2027-01-25, lectures: 05_multiclass, reading: 5, due: [3, 4]}
  - {date: 2027-01-28, lectures: 06_generalized, reading: 6}
  - {date: 2027-02-01, lectures: 07_kernels, reading: 7, due: [5, 6]}
  - {date: 2027-02-04, lectures: 08_svm_1, reading: 8.1-8.5}
  - {date: 2027-02-08, lectures: 08_svm_2, reading: 8.6-8.8, due: 7}
  - {date: 2027-02-11, lectures: 08_svm_3, reading: 8.9-8.11}
  - {date: 2027-02-15, lectures: 09_losses_1, reading: 9.1-9.6, due: 8}
  - {date: 2027-02-18, lectures: 09_losses_2, reading: 9.7-9.10}
  - {date: 2027-02-22, lectures: 10_evaluation, reading: 10, due: 9}
  - {date: 2027-02-25, lectures: 11_regression, reading: [11, case-study]}
  - {date: 2027-03-04, due: [10, 11], note: No lecture}
