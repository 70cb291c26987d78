#!/bin/bash
# usage: inserts.sh COUNT VALUE. Prints SQL that makes a table anew, with one transaction a row.
echo 'DROP TABLE IF EXISTS orders; CREATE TABLE orders(total);'
for ((i = 0; i < $1; i++)); do
  echo "INSERT INTO orders VALUES ($2);"
done
