autocmd BufNewFile,BufRead *.gir setfiletype gir
