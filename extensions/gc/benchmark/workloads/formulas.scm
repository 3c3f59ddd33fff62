;; Derivatives of formulas, sorted lists, strings and a hash table.
(use-modules (srfi srfi-1) (ice-9 match))

(define (derive formula)
  (match formula
    ('x 1)
    ((? number?) 0)
    (('+ . terms) (cons '+ (map derive terms)))
    (('* a b) `(+ (* ,(derive a) ,b) (* ,a ,(derive b))))))

(define (size formula)
  (if (pair? formula) (fold + 1 (map size (cdr formula))) 1))

(define index (make-hash-table))

(define (step n)
  (let* ((numbers (map (lambda (i) (modulo (* (+ i n) 7919) 10007)) (iota 1000)))
         (names (map number->string (filter even? numbers))))
    (hash-set! index (modulo n 300) (zip names numbers))
    (+ (size (derive (derive (derive `(* (* x (+ x ,n)) (* (+ x 1 x) (* x x)))))))
       (string-length (string-join (sort (take names 50) string<?) ","))
       (length (append-map (lambda (i) (list i (* 1.5 i))) numbers)))))

(let ((steps (string->number (getenv "STEPS"))))
  (display (fold + 0 (map step (iota steps))))
  (newline)
  (display (hash-fold (lambda (key rows sum) (+ sum (apply + (map cadr rows)))) 0 index))
  (newline))
