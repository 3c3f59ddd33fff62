;; Big integers, lists, strings and a hash table.
(defvar *index* (make-hash-table :test #'equal))
(defvar *numbers* (loop for i below 1000 collect i))

(defun one-step (n)
  (let* ((numbers (mapcar #'+ *numbers* (make-list 1000 :initial-element n)))
         (rows (mapcar #'list numbers (mapcar #'float numbers) (reverse numbers))))
    (setf (gethash (format nil "row-~d" (mod n 100)) *index*) (copy-tree rows))
    (+ (mod (reduce #'* (subseq numbers 1 200)) 1000003)
       (length (remove-if #'oddp (append numbers (mapcar #'third rows))))
       (length (apply #'concatenate 'string (mapcar #'princ-to-string (subseq numbers 0 30)))))))

(format t "~d~%" (loop for n below (parse-integer (ext:getenv "STEPS")) sum (one-step n)))
(format t "~d~%" (loop for rows being the hash-values of *index*
                       sum (reduce #'+ rows :key #'first)))
