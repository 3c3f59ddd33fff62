;; The parts of ECL that lean on the collector. Each line of output is the same on any correct one.
(defun work (seed)
  (let ((kept (loop repeat 20 collect (loop for i from seed repeat 500 collect (princ-to-string i)))))
    (loop for row in kept sum (reduce #'+ row :key #'length))))

(format t "threads: ~a~%"
        (mapcar #'mp:process-join
                (loop for seed in '(1 7000 90000) collect (mp:process-run-function "w" #'work seed))))

(let* ((kept (vector 1 2 3))
       (pointers (cons (ext:make-weak-pointer kept)
                       (loop for i below 1000 collect (ext:make-weak-pointer (vector i))))))
  (ext:gc t)
  (format t "weak pointers: ~a ~a~%" (eq (ext:weak-pointer-value (first pointers)) kept)
          (< (count-if #'ext:weak-pointer-value pointers) 100)))

(defvar *finalized* 0)
(defun count-if-whole (object) (when (equalp object #(1 "two")) (incf *finalized*)))
(loop repeat 1000 do (ext:set-finalizer (vector 1 (copy-seq "two")) #'count-if-whole))
(loop repeat 3 do (ext:gc t) (work 1))
(format t "finalizers: ~a~%" (<= 900 *finalized* 1000))
